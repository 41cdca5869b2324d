# MLflow: a trace, or a row of the table that `search_traces` gives. It yields the spans, since the
# row's own request and response are only those of the outermost one.

def opened: if type == "string" then (try fromjson catch null) else . end;

(.data.spans? // (.trace | opened | .data.spans?) // (.spans | opened)
  // error("MLflow's spans are Python's own text here; save each trace with `to_json()`, one a line"))
| .[]
| opened
| .start_time //= .start_time_unix_nano
| .end_time //= .end_time_unix_nano
| .status //= {code: .status_code, message: .status_message}
