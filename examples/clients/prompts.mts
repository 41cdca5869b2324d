// Request bodies from a promptscope workspace.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

type Json = Record<string, unknown>;

export interface Prompts {
  /** Gives `request`, to send, and `trace`, to log. */
  render(scenario: Json): Promise<{ request: Json; trace: Json }>;
  close(): void;
}

export function openPrompts(workspace: string, api: "openai" | "anthropic" = "openai"): Prompts {
  const args = ["render", "-w", workspace, "--input", "-", "--format", api, "--with-trace"];
  const child = spawn("promptscope", args, { stdio: ["pipe", "pipe", "inherit"] });
  const reader = createInterface({ input: child.stdout });
  const lines = reader[Symbol.asyncIterator]();
  child.on("error", () => reader.close());
  child.stdin.on("error", () => reader.close());
  return {
    async render(scenario) {
      // Answers come in the order of the questions, so calls may overlap.
      child.stdin.write(`${JSON.stringify(scenario)}\n`);
      const line = await lines.next();
      if (line.done) throw new Error("promptscope has ended");
      const answer = JSON.parse(line.value) as { request: Json; trace: Json; error?: string };
      if (answer.error) throw new Error(answer.error);
      return answer;
    },
    close: () => child.stdin.end(),
  };
}
