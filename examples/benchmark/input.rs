//! Made-up logs and source files, the same in every run.

use std::io::Write;
use std::path::PathBuf;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::bench::{Bench, Result};

const COMPACT_EVERY: usize = 200;
pub const ENGLISH: &str = "the a of to and in is that for with when before after order cache error parcel customer should \
    never always return check update invoice refund warehouse route delay address label carrier weight stock";
const RUSSIAN: &str =
    "и в не на для если после заказ посылка ошибка клиент склад проверить вернуть адрес доставка";
const CHINESE: &str = "的 在 如果 之后 订单 包裹 错误 客户 仓库 检查 退款 地址 配送 库存";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Traffic {
    /// One agent that resends its history, which is compacted every 200 turns.
    Plain,
    /// Three such agents in turn, with a clock in the system prompt and a cache marker that moves.
    Busy,
    /// Small calls that share only a system prompt.
    Unrelated,
}

pub fn agent_log(bench: &Bench, traffic: Traffic, turns: usize) -> Result<PathBuf> {
    bench.file(&format!("{traffic:?}-{turns}.jsonl"), |out| {
        let mut rng = Rng::with_seed(0);
        let mut agents: Vec<_> = (0..if traffic == Traffic::Busy { 3 } else { 1 })
            .map(Agent::new)
            .collect();
        (0..turns).try_for_each(|turn| match traffic {
            Traffic::Plain => agents[0].call(None, out),
            Traffic::Busy => agents[rng.usize(..3)].call(Some(turn), out),
            Traffic::Unrelated => Ok(writeln!(out, "{}", small_call(&mut rng))?),
        })
    })
}

/// A folder of prose and code, in which one file is the plain agent's system prompt.
pub fn repository(bench: &Bench, files: usize) -> Result<PathBuf> {
    let mut rng = Rng::with_seed(9);
    for number in 0..files {
        let (text, extension) = if number % 4 == 0 {
            (prose(&mut rng, 6000, ENGLISH), "md")
        } else {
            (code(&mut rng, 6000), "py")
        };
        let folder = bench.path(&format!("repository/{}", number / 50));
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(format!("{number}.{extension}")), text)?;
    }
    std::fs::write(bench.path("repository/system.md"), Agent::new(0).system)?;
    Ok(bench.path("repository"))
}

/// A project whose virtual environment has so many files, and the system prompt among them.
pub fn environment(bench: &Bench, files: usize) -> Result<PathBuf> {
    let mut rng = Rng::with_seed(10);
    let packages = bench.path("project/env/lib/python3/site-packages");
    let mut record = String::from("prompt.md,,\n");
    for number in 0..files {
        let folder = number / 50;
        std::fs::create_dir_all(packages.join(folder.to_string()))?;
        let path = format!("{folder}/{number}.py");
        std::fs::write(packages.join(&path), code(&mut rng, 10_000))?;
        record += &format!("{path},,\n");
    }
    std::fs::create_dir_all(packages.join("kit-1.0.dist-info"))?;
    std::fs::write(packages.join("kit-1.0.dist-info/RECORD"), record)?;
    std::fs::write(packages.join("prompt.md"), Agent::new(0).system)?;
    std::fs::write(bench.path("project/env/pyvenv.cfg"), "")?;
    std::fs::write(bench.path("project/main.py"), "import kit\n")?;
    Ok(bench.path("project"))
}

/// A workspace whose one override has `size` bytes, with a variable in each paragraph.
pub fn workspace(bench: &Bench, size: usize) -> Result<PathBuf> {
    let mut rng = Rng::with_seed(3);
    let template = lines(size, || {
        format!(
            "{{bot_name}}: {}",
            prose(&mut rng, 400, ENGLISH).replace('\n', " ")
        )
    });
    bench.file("workspace/prompts/default_session_system.md", |out| {
        Ok(out.write_all(template.as_bytes())?)
    })?;
    bench.file("workspace/promptscope.toml", |_| Ok(()))
}

struct Agent {
    rng: Rng,
    system: String,
    tools: String,
    /// All messages but the newest, as JSON with a comma after each.
    history: String,
    newest: Value,
    calls: usize,
}

impl Agent {
    fn new(seed: u64) -> Agent {
        let mut rng = Rng::with_seed(seed);
        let titles = ["Role", "Tone", "Tools", "Refunds", "Safety", "Environment"];
        let system = titles
            .map(|title| format!("# {title}\n\n{}", prose(&mut rng, 2000, ENGLISH)))
            .join("\n");
        let tool = |number| {
            let [a, b, c] = [(); 3]
                .map(|()| json!({"type": "string", "description": prose(&mut rng, 40, ENGLISH)}));
            let schema =
                json!({"type": "object", "properties": {"path": a, "query": b, "note": c}});
            json!({"name": format!("tool_{number}"), "description": prose(&mut rng, 250, ENGLISH), "input_schema": schema})
        };
        let tools = (0..20).map(tool).collect::<Value>().to_string();
        Agent {
            rng,
            system,
            tools,
            history: String::new(),
            newest: Value::Null,
            calls: 0,
        }
    }

    /// Writes one call. With a `clock`, it is a busy one.
    fn call(&mut self, clock: Option<usize>, out: &mut dyn Write) -> Result<()> {
        let rng = &mut self.rng;
        if self.calls.is_multiple_of(COMPACT_EVERY) {
            self.history.clear();
            self.newest = json!({"role": "user", "content": [{"type": "text", "text": prose(rng, 3000, ENGLISH)}]});
        }
        self.calls += 1;
        let (mut system, mut newest) = (self.system.clone(), self.newest.clone());
        if let Some(second) = clock {
            system += &format!(
                "\n# Now\n\n{}",
                jiff::Timestamp::from_second(1_790_000_000 + second as i64)?
            );
            newest["content"][0]["cache_control"] = json!({"type": "ephemeral"});
        }
        let id = format!("toolu_{:016x}", rng.u64(..));
        let call = json!({"type": "tool_use", "id": id, "name": format!("tool_{}", rng.usize(..20)), "input": {"path": id}});
        let reply = json!({"role": "assistant", "content": [{"type": "text", "text": prose(rng, 120, ENGLISH)}, call]});
        let (system, tools, history) = (json!(system), &self.tools, &self.history);
        write!(
            out,
            r#"{{"request":{{"model":"claude-sonnet-4-5","system":{system},"tools":{tools},"#
        )?;
        writeln!(
            out,
            r#""messages":[{history}{newest}]}},"response":{reply}}}"#
        )?;

        self.history += &format!("{},{reply},", self.newest);
        let size = rng.usize(1000..4000);
        let result = match rng.usize(..10) {
            0 => prose(rng, size, RUSSIAN),
            1 => prose(rng, size, CHINESE).replace(' ', ""),
            2..6 => code(rng, size),
            _ => prose(rng, size, ENGLISH),
        };
        self.newest = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result}]});
        Ok(())
    }
}

fn small_call(rng: &mut Rng) -> Value {
    let messages = json!([{"role": "system", "content": "Sort the ticket."}, {"role": "user", "content": prose(rng, 150, ENGLISH)}]);
    let reply = json!({"role": "assistant", "content": prose(rng, 1, ENGLISH)});
    json!({"request": {"model": "gpt-4o", "messages": messages}, "response": {"choices": [{"message": reply}]}})
}

pub fn prose(rng: &mut Rng, size: usize, vocabulary: &str) -> String {
    let words: Vec<_> = vocabulary.split(' ').collect();
    lines(size, || {
        (0..rng.usize(6..16))
            .map(|_| words[rng.usize(..words.len())])
            .collect::<Vec<_>>()
            .join(" ")
            + "."
    })
}

fn code(rng: &mut Rng, size: usize) -> String {
    let words: Vec<_> = ENGLISH.split(' ').collect();
    lines(size, || {
        let [a, b, c, d] = [(); 4].map(|()| words[rng.usize(..words.len())]);
        format!("    {a}_{b} = {c}.get(\"{d}\", {})", rng.u16(..9999))
    })
}

/// At least `size` bytes of lines.
fn lines(size: usize, mut line: impl FnMut() -> String) -> String {
    let mut text = String::new();
    while text.len() < size {
        text += &(line() + "\n");
    }
    text
}
