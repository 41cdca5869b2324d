# promptfoo: what `eval --output` writes, as one JSON file or as a result a line.

def text: if type == "string" then . else tojson end;

# A prompt for a chat is its messages, written as JSON.
def messages: (try fromjson catch null) | arrays | select(length > 0 and all(.[]; type == "object" and has("role")));

if has("results") then .results | (arrays // .results) | .[] else . end
| (.response.prompt // .prompt.raw // "" | text) as $prompt
| ($prompt | [messages] | first) as $messages
| .response.output as $output
| {
    promptscope: 1,
    rebuilt: true,
    from_text: ($messages == null),
    request: {
      model: (.provider.id? // "unknown" | split(":") | last),
      messages: ($messages // [{role: "user", content: $prompt}])
    },
    response: (if $output == null then null else {choices: [{message: {role: "assistant", content: ($output | text)}}]} end),
    # `error` also holds the reason why an assertion failed.
    error: (if $output == null then .response.error // .error else null end),
    reported: (.response.tokenUsage | if (.prompt // 0) > 0 then {input: .prompt, output: .completion} else null end),
    duration_ms: .latencyMs,
    metadata: {
      success,
      score,
      reason: .gradingResult.reason,
      test: (.description // .testCase.description // .testIdx),
      provider: .provider.id?,
      vars
    }
  }
