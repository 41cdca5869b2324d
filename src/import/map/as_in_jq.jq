# What jq has and jaq lacks, or does otherwise.

# jaq's own would put the word "null" into a prompt.
def jaq_join($glue): join($glue);
def join($glue): map(if . == null then "" end) | jaq_join($glue);

def IN(values): any(values == .; .);
def IN(source; values): any(source == values; .);
def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);
def INDEX(key): INDEX(.[]; key);

def from_entries:
  def key: .key // .k // .name // .Name // .K // .Key | tostring;
  def value: if has("value") then .value elif has("v") then .v else .Value end;
  reduce .[] as $entry ({}; .[$entry | key] = ($entry | value));

# jaq deletes one path after another, which moves the later ones, and it changes the order of fields.
def delpaths($paths):
  # A path as the key that it starts at, and its rest. A slice stands for each of its items.
  def steps($keys):
    .[0] as $first | .[1:] as $rest
    | if $first | type == "number" then [$keys[$first], $rest]
      elif $first | type != "object" then [$first, $rest]
      else $keys[$first.start // 0:$first.end // ($keys | length)] as $slice
        | if $rest == [] then $slice[] | [., []] else $rest | steps($slice) end
      end;
  def without($rests):
    if $rests == null then . elif any($rests[]; . == []) then empty else delpaths($rests) end;
  if any($paths[]; . == []) then null
  elif . == null or $paths == [] then .
  else keys_unsorted as $keys
    | (reduce ($paths[] | steps($keys)) as [$key, $rest] ({}; .[$key | tojson] += [$rest])) as $rests
    | [$keys[] as $key | {$key, value: (.[$key] | without($rests[$key | tojson]))}] as $kept
    | if type == "array" then $kept | map(.value) else $kept | from_entries end
  end;
def del(what): delpaths([path(what)]);
