prompts: ["{{prompt}}"]
providers: [openai:chat:mock]
defaultTest:
  assert:
    - {type: contains, value: "{{answer}}"}
    - {type: regex, value: 'is \d+\.'}
    - {type: not-contains, value: sorry}
tests: file://cases.jsonl
