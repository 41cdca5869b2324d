# Gemini CLI: a session that is saved as one JSON file. A reply lists its tool calls with their results.

def text: if type == "string" then . else [(arrays // [.])[] | strings // .text // tojson] | join("") end;

def result: [(arrays // [.])[] | (.functionResponse.response? | values | .output // tojson) // .] | text;

def reply:
  {
    role: "assistant",
    content: (.content | text),
    tool_calls: (.toolCalls | if . == null or . == [] then null else
      map({id, type: "function", function: {name, arguments: (.args | tojson)}}) end),
    timestamp,
    model,
    usage: (.tokens | if . then {prompt_tokens: .input, cached_tokens: .cached, completion_tokens: .output} else null end)
  }
  | with_entries(select(.value != null));

{
  thread: .sessionId[:8],
  conversation: [
    .messages[]
    | if .type == "user" then {role: "user", content: (.content | text)}
      elif .type == "gemini" then reply, (.toolCalls // [] | .[] | select(.result) | {role: "tool", tool_call_id: .id, content: (.result | result)})
      else empty end
  ]
}
