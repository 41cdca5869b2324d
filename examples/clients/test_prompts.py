"""Runs the client against the `promptscope` on the PATH, from the project's top folder."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from prompts import Prompts


class PromptsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.prompts = Prompts("sample-traces/workspace")
        self.addCleanup(self.prompts.close)

    def echo(self, text: str) -> object:
        answer = self.prompts.render(bot="ops", messages=[text])
        self.assertEqual(answer["request"], answer["trace"]["request"])
        return answer["request"]["messages"][-1]["content"]

    def test_each_thread_gets_its_own_answer(self) -> None:
        texts = [f"部署\u2028{number}\nnow" for number in range(20)]
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(self.echo, texts)), texts)

    def test_a_mistake_raises_and_the_next_call_works(self) -> None:
        with self.assertRaisesRegex(ValueError, "no bot `nobody`"):
            self.prompts.render(bot="nobody")
        self.assertEqual(self.echo("Hello."), "Hello.")
