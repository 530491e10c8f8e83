package transcript

import "strings"

// The canonical tool names, which let one eval grade agents whose tools differ in name.
const (
	FileRead    = "file_read"
	FileWrite   = "file_write"
	FileEdit    = "file_edit"
	Shell       = "shell"
	WebFetch    = "web_fetch"
	WebSearch   = "web_search"
	Glob        = "glob"
	Grep        = "grep"
	ListDir     = "list_dir"
	AgentTask   = "agent_task"
	UnknownTool = "unknown"
)

// CanonicalTool gives Event.Tool for a name that means the same in any agent,
// and UnknownTool for any other.
func CanonicalTool(name string) string {
	switch strings.ToLower(name) {
	case "read_file":
		return FileRead
	case "write_file", "create_file", "delete_file":
		return FileWrite
	case "edit_file", "patch_file", "apply_patch", "str_replace_editor":
		return FileEdit
	case "shell", "bash", "command_execution", "local_shell", "execute_command", "run_command":
		return Shell
	case "web_fetch", "fetch_url", "http_request":
		return WebFetch
	case "web_search":
		return WebSearch
	case "glob", "find_files", "list_files":
		return Glob
	case "grep", "search_files", "ripgrep":
		return Grep
	case "list_dir", "list_directory":
		return ListDir
	}
	return UnknownTool
}

// ClaudeCodeTool is CanonicalTool with the names that Claude Code adds.
func ClaudeCodeTool(name string) string {
	switch strings.ToLower(name) {
	case "read", "readfile":
		return FileRead
	case "write", "writefile", "write_to_file":
		return FileWrite
	case "edit", "multiedit", "editfile", "strreplace", "notebookedit":
		return FileEdit
	case "bashoutput":
		return Shell
	case "webfetch", "mcp__fetch__fetch":
		return WebFetch
	case "websearch":
		return WebSearch
	case "ls", "listdir":
		return ListDir
	case "task":
		return AgentTask
	}
	return CanonicalTool(name)
}

// CodexTool is CanonicalTool with the names that Codex adds.
func CodexTool(name string) string {
	switch strings.ToLower(name) {
	case "file_change":
		return FileEdit
	case "exec", "execute", "run", "terminal":
		return Shell
	case "fetch", "curl":
		return WebFetch
	case "search":
		return WebSearch
	case "ls", "dir":
		return ListDir
	case "task", "update_plan":
		return AgentTask
	}
	return CanonicalTool(name)
}
