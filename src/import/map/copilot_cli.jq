# GitHub Copilot CLI: an event of a session. A subagent's events stand among its parent's.

def present: with_entries(select(.value != null and .value != [] and .value != ""));

def added($kind; $source; $trust):
  {message: {role: "user", content: .}, injected: [{text: ., "label": $kind, source: $source, trust: $trust}]};

# `transformedContent` is what was sent: the words as they were typed, amid what Copilot adds.
def typed:
  .content as $typed
  | (.transformedContent // $typed) as $sent
  | ($sent | if $typed == "" then [] else split($typed) end) as $around
  | if $sent == $typed or ($around | length) != 2 then {message: {role: "user", content: $sent}}
    else {
      message: {role: "user", content: [$around[0], $typed, $around[1] | select(. != "") | {type: "text", text: .}]},
      injected: [$around[] | select(. != "") | {text: ., "label": "context", source: "Copilot CLI"}]
    } end;

def reply:
  {
    role: "assistant",
    content,
    reasoning_content: .reasoningText,
    tool_calls: [(.toolRequests // [])[] | {id: .toolCallId, type: "function", function: {name, arguments: (.arguments | strings // tojson)}}]
  }
  | present;

def result:
  {role: "tool", tool_call_id: .toolCallId, content: (.result.content // .error.message? // "")}
  + (if .success == false then {is_error: true} else {} end);

def step($type; $is_subagent):
  if $type == "session.start" then {session: .sessionId, model: .selectedModel}
  elif $type == "session.resume" then {model: .selectedModel}
  elif $type == "session.model_change" then {model: .newModel}
  elif $type == "system.message" then
    if .role == "developer" then {message: {role, content}} else {system: .content} end
  elif $type == "user.message" then
    if $is_subagent or ((.source // "user") == "user" and (.isAutopilotContinuation | not)) then typed
    else (.source // "autopilot") as $source | .transformedContent // .content | added("note"; $source; "contextual") end
  elif $type == "system.notification" then .content | added("notification"; "background task"; "untrusted")
  elif $type == "assistant.message" then
    {message: reply, model, continues: ((.chunkIndex // 0) + 1 < (.chunkCount // 1)), reported: {output: .outputTokens}}
  elif $type == "tool.execution_complete" then
    if .programToolCallId then empty
    elif .isUserRequested then result.content | added("output"; "shell output"; "untrusted")
    else {message: result} end
  elif $type == "subagent.started" then {started_by: .toolCallId, bot: .agentName, model}
  elif $type == "session.error" then {error: .message}
  # The words around the summary are not logged, nor which messages a truncation took.
  elif $type == "session.compaction_complete" and .success then
    {replaces: true, unrecorded: true} + (.summaryContent // "" | added("summary"; "compaction"; "contextual"))
  elif $type == "session.truncation" then {unrecorded: true}
  elif $type == "session.context_cleared" then {replaces: true}
  else empty end;

# Earlier releases know a subagent only by the call that started it.
(.agentId // .data.parentToolCallId // (select(.type == "subagent.started") | .data.toolCallId) // null) as $agent
| .type as $type
| {session_step: ({agent: $agent, started_by: .data.parentToolCallId, time: .timestamp} + (.data | step($type; $agent != null)))}
