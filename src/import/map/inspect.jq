# Inspect: a log in its JSON format. Each model event of a sample is a call.

def block:
  if .type == "text" then {type, text}
  elif .type == "image" then {type: "image_url", image_url: {url: .image}}
  else . end;

def tool_call: {id, type: "function", function: {name: .function, arguments: (.arguments | tojson)}};

def message:
  (.content | arrays // []) as $blocks
  | {
      role,
      content: (
        if .error then "Error: \(.error.message)"
        elif $blocks == [] then .content
        else $blocks | map(select(.type != "reasoning") | block) end
      ),
      reasoning_content: ([$blocks[] | select(.type == "reasoning" and (.redacted | not)) | .reasoning] | add),
      tool_calls: (.tool_calls | if . == null or . == [] then null else map(tool_call) end),
      tool_call_id: (if .role == "tool" then .tool_call_id else null end)
    }
  | with_entries(select(.value != null));

def choice: {
  message: (.message | message),
  finish_reason: ({max_tokens: "length", model_length: "length"}[.stop_reason // ""] // .stop_reason)
};

# Long texts are kept once, as attachments, and newer logs keep each message once too.
def attached($texts): walk(if type == "string" and startswith("attachment://") then $texts[ltrimstr("attachment://")] // . else . end);

.samples[]
| . as $sample
| (.attachments // {}) as $texts
| (.events_data.messages // [] | map(attached($texts) | message)) as $pool
| [
    .events[]
    | select(.event == "model")
    | del(.call)
    | attached($texts)
    | .input = (.input | map(message)) + [(.input_refs // [])[] as [$from, $to] | $pool[$from:$to][]]
  ]
| (first.input // [] | .[:1]) as $opening
| .[]
| {
    promptscope: 1,
    rebuilt: true,
    request: (
      {model: (.model | split("/") | last), messages: .input}
      + (if .tools == [] then {} else {tools: [.tools[] | {type: "function", function: {name, description, parameters}}]} end)
      + (.config | {temperature, top_p, max_tokens, seed, reasoning_effort} | with_entries(select(.value != null)))
    ),
    response: (if .error then null else {choices: (.output.choices | map(choice))} end),
    error: (.error // .output.error),
    reported: (.output.usage | if . then {
      input: (.input_tokens + (.input_tokens_cache_read // 0) + (.input_tokens_cache_write // 0)),
      cached: .input_tokens_cache_read,
      output: .output_tokens
    } else null end),
    time: .timestamp,
    # A grader's call, or another agent's, is no part of the sample's conversation.
    thread: (if .input[:1] == $opening then "\($sample.id)/\($sample.epoch)" else null end),
    metadata: ({sample: $sample.id, target: $sample.target} + ($sample.scores // {} | with_entries({key: "score.\(.key)", value: .value.value})))
  }
