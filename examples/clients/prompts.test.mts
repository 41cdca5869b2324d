// Runs the client against the `promptscope` on the PATH, from the project's top folder.

import assert from "node:assert/strict";
import { test } from "node:test";

import { openPrompts, type Prompts } from "./prompts.mjs";

async function echo(prompts: Prompts, text: string): Promise<string | undefined> {
  const { request, trace } = await prompts.render({ bot: "ops", messages: [text] });
  assert.deepEqual(request, trace.request);
  return (request.messages as { content: string }[]).at(-1)?.content;
}

test("calls that overlap get their own answers", async (context) => {
  const prompts = openPrompts("sample-traces/workspace");
  context.after(() => prompts.close());
  const texts = Array.from({ length: 20 }, (_, number) => `部署\u2028${number}\nnow`);
  assert.deepEqual(await Promise.all(texts.map((text) => echo(prompts, text))), texts);
});

test("a mistake throws, and the next call works", async (context) => {
  const prompts = openPrompts("sample-traces/workspace");
  context.after(() => prompts.close());
  await assert.rejects(prompts.render({ bot: "nobody" }), /no bot `nobody`/);
  assert.equal(await echo(prompts, "Hello."), "Hello.");
});

test("a workspace that does not open throws", async () => {
  await assert.rejects(openPrompts("examples").render({}), /has ended/);
});
