# pi: an entry of a session. Entries form a tree, and a call saw those on the way to its own.

def present: with_entries(select(.value != null and .value != []));

def content:
  if type != "array" then .
  else map(if .type == "image" then {type: "image_url", image_url: {url: "data:\(.mimeType);base64,\(.data)"}} else {type, text} end) end;

def reply:
  (.content | arrays // []) as $blocks
  | {
      role,
      content: ([$blocks[] | select(.type == "text") | .text] | add),
      reasoning_content: ([$blocks[] | select(.type == "thinking" and .thinking != "") | .thinking] | add),
      tool_calls: [$blocks[] | select(.type == "toolCall") | {id, type: "function", function: {name, arguments: (.arguments | tojson)}}]
    }
  | present;

# A message that pi writes in the user's role.
def added($kind; $source; $trust):
  {
    message: {role: "user", content: content},
    injected: [(strings // (.[].text | strings)) | {text: ., "label": $kind, source: $source, trust: $trust}]
  };

def command:
  "Ran `\(.command)`\n"
  + (if (.output // "") == "" then "(no output)" else "```\n\(.output)\n```" end)
  + (if .cancelled then "\n\n(command cancelled)" elif (.exitCode // 0) != 0 then "\n\nCommand exited with code \(.exitCode)" else "" end)
  + (if .truncated and .fullOutputPath then "\n\n[Output truncated. Full output: \(.fullOutputPath)]" else "" end);

def message:
  if .role == "assistant" then
    {
      message: (if .stopReason == "error" and .content == [] then null else reply end),
      model,
      stop: ({toolUse: "tool_calls", aborted: "interrupted"}[.stopReason // ""] // .stopReason),
      error: (if .stopReason == "error" then .errorMessage // "the call failed" else null end),
      reported: (.usage | ((.input // 0) + (.cacheRead // 0) + (.cacheWrite // 0)) as $input
        | if $input > 0 then {input: $input, cached: .cacheRead, output} else null end)
    }
  elif .role == "toolResult" then
    {message: ({role: "tool", tool_call_id: .toolCallId, content: (.content | content), is_error: (.isError // null)} | present)}
  elif .role == "bashExecution" then
    if .excludeFromContext then {} else command | added("output"; "shell output"; "untrusted") end
  elif .role == "custom" or .role == "hookMessage" then
    (.customType // "extension") as $source | .content | added("extension"; $source; "contextual")
  else {message: {role, content: (.content | content)}} end;

# The words around a summary are those that pi sends.
def step:
  if .type == "session" then {session: .id}
  elif .type == "message" then .message | message
  elif .type == "custom_message" then .role = "custom" | message
  elif .type == "compaction" then
    {replaces: true, keep_from: .firstKeptEntryId, unrecorded: (.firstKeptEntryId == null)}
    + ("The conversation history before this point was compacted into the following summary:\n\n<summary>\n\(.summary)\n</summary>"
      | added("summary"; "compaction"; "contextual"))
  elif .type == "branch_summary" then
    "The following is a summary of a branch that this conversation came back from:\n\n<summary>\n\(.summary)</summary>"
    | added("summary"; "a branch that was left"; "contextual")
  else {} end;

{session_step: ({id, after: (if has("parentId") then .parentId // "" else null end), time: .timestamp} + step)}
