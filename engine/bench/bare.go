//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// bareLoop is the workload as a plain Go program, with no isolation, limits or
// evidence. It prints how many cases passed.
func bareLoop(ctx context.Context, _ []string) error {
	concurrency, err := strconv.Atoi(os.Getenv("CONCURRENCY"))
	if err != nil {
		return err
	}
	cases, err := os.Open(casesFile)
	if err != nil {
		return err
	}
	defer cases.Close()
	file, err := os.Create("results.jsonl")
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency}}
	pattern := regexp.MustCompile(`is \d+\.`)
	rows, saved, passes := json.NewDecoder(cases), bufio.NewWriter(file), 0
	var turn sync.Mutex
	var workers errgroup.Group
	for range concurrency {
		workers.Go(func() error {
			turn.Lock()
			defer turn.Unlock()
			for rows.More() {
				var row testCase
				if err := rows.Decode(&row); err != nil {
					return err
				}
				turn.Unlock()
				reply, err := complete(ctx, client, row.Prompt)
				passed := strings.Contains(reply, row.Answer) && pattern.MatchString(reply) && !strings.Contains(reply, "sorry")
				line, _ := json.Marshal([]any{row, reply, passed})
				turn.Lock()
				if err != nil {
					return err
				}
				if passed {
					passes++
				}
				_, _ = saved.Write(append(line, '\n'))
			}
			return nil
		})
	}
	if err := errors.Join(workers.Wait(), saved.Flush(), file.Close()); err != nil {
		return err
	}
	_, err = fmt.Println(passes)
	return err
}

func complete(ctx context.Context, client *http.Client, prompt string) (string, error) {
	quoted, _ := json.Marshal(prompt)
	body := fmt.Appendf(nil, `{"model":"mock","messages":[{"role":"user","content":%s}]}`, quoted)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var completion struct {
		Choices [1]struct{ Message struct{ Content string } }
	}
	err = json.NewDecoder(response.Body).Decode(&completion)
	return completion.Choices[0].Message.Content, err
}

// execAgent answers as the mock does, over JSON Lines.
func execAgent(context.Context, []string) error {
	before, after, _ := strings.Cut(turnStart+message, "TEXT")
	requests := bufio.NewScanner(os.Stdin)
	for requests.Scan() {
		if _, err := fmt.Printf("%s%s%s\n", before, answerIn(requests.Bytes()), after); err != nil {
			return err
		}
	}
	return requests.Err()
}
