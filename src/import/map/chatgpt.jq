# ChatGPT's export: a conversation of `conversations.json`, along the branch that was shown last.

def text:
  if .parts then .parts | map(if type == "string" then . else .text // "[\(.content_type)]" end) | join("\n")
  elif .thoughts then .thoughts | map(.content) | join("\n")
  else [.text, .result, .user_profile, .user_instructions, .model_set_context | strings] | join("\n") end;

# Thoughts are nodes of their own, and go with the reply that follows them.
def add_node($node):
  ($node.content | text) as $text
  | $node.author.role as $role
  | if $text == "" then .
    elif $node.content.content_type == "thoughts" then .thoughts += $text
    elif $role == "assistant" and $node.content.content_type != "model_editable_context" then
      (($node.recipient // "all") != "all") as $is_call
      | .messages += [
          {role: $role, timestamp: $node.create_time, model: $node.metadata.model_slug, reasoning_content: .thoughts}
          + if $is_call then {tool_calls: [{id: $node.id, type: "function", function: {name: $node.recipient, arguments: $text}}]}
            else {content: $text} end
          | with_entries(select(.value != null))
        ]
      | .thoughts = null
      | .call = (if $is_call then $node.id else null end)
    elif $role == "tool" then
      .messages += [{role: $role, name: $node.author.name, tool_call_id: .call, content: $text} | with_entries(select(.value != null))]
    elif $node.content.content_type | endswith("_editable_context") then .messages += [{role: "system", content: $text}]
    else .messages += [{role: $role, content: $text}] end;

.mapping as $nodes
| [.current_node | recurse($nodes[.].parent // empty) | $nodes[.].message // empty] as $newest_first
| {
    thread: (.conversation_id // .id),
    title,
    conversation: (reduce ($newest_first | reverse | .[]) as $node ({messages: []}; add_node($node)) | .messages)
  }
