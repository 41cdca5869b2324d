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

# jaq deletes one item after another, which moves the later ones. So this goes from the last to the first.
def jaq_del(what): del(what);
def jaq_delpaths($paths): delpaths($paths);
def delpaths($paths):
  def indices($length):
    if type == "object" then [range($length)][.start // 0:.end // $length][]
    else if . < 0 then . + $length end | select(0 <= . and . < $length)
    end;
  . as $whole
  | def absolute:
      .[:-1] as $above
      | if .[-1] | type == "string" or type == "null" then .
        else $above + (.[-1] | indices($whole | getpath($above) | length) | [.])
        end;
    jaq_delpaths([$paths[] | absolute] | unique | reverse);
def del(what):
  if all(path(what); .[-1] | type == "string") then jaq_del(what) else delpaths([path(what)]) end;
