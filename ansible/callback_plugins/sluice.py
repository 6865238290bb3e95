"""Tells sluice how a run goes, in lines of JSON."""

import json
import os
import shlex

from ansible.plugins.callback import CallbackBase

DOCUMENTATION = """
name: sluice
type: stdout
short_description: Lines of JSON for sluice
description: Steps, changes, failures, and at the end the plan and the way to the login host.
"""

SHOWN_LINES = 12


def tell(event, **fields):
    print("@sluice " + json.dumps(dict(fields, event=event)), flush=True)


def cause_of(result):
    failed = [item for item in result.get("results", []) if isinstance(item, dict) and item.get("failed")]
    result = failed[0] if failed else result
    parts = [result.get(key) for key in ("msg", "stderr", "module_stderr", "censored")]
    text = "\n".join(str(part).strip() for part in parts if part) or str(result.get("stdout", ""))
    return "\n".join(text.splitlines()[-SHOWN_LINES:])


def way_to(login):
    arguments = shlex.split(login["arguments"])
    if login["port"]:
        arguments += ["-p", str(login["port"])]
    if login["key"]:
        arguments += ["-i", os.path.abspath(os.path.expanduser(login["key"]))]
    way = {"host": login["host"], "sshArguments": arguments}
    return dict(way, user=login["user"]) if login["user"] else way


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "sluice"

    announced = None

    def announce(self, task):
        if task.name not in ("", self.announced) and not task.action.endswith(("set_fact", "set_stats", "meta")):
            self.announced = task.name
            tell("step", name=task.name)

    def v2_playbook_on_task_start(self, task, is_conditional=False):
        # One that every host may skip is announced when the first has done it.
        if not task.when or "slow" in task.tags:
            self.announce(task)

    v2_playbook_on_handler_task_start = v2_playbook_on_task_start

    def v2_runner_on_ok(self, result):
        self.announce(result._task)
        if result.is_changed():
            tell("changed", host=result._host.name, task=result._task.name)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        if ignore_errors:
            return
        cause = cause_of(result._result)
        if cause == "Missing sudo password":
            cause += ": add -K to be asked for it"
        if result._task.action.endswith(".fail"):
            tell("failed", host="", message=cause)
        else:
            tell("failed", host=result._host.name, message=f"{result._task.name}: {cause}")

    def v2_runner_on_unreachable(self, result):
        tell("failed", host=result._host.name, message=f"does not answer: {cause_of(result._result)}")

    def v2_playbook_on_stats(self, stats):
        told = stats.custom.get("_run", {})
        if told:
            tell("ended", plan=told["plan"], login=way_to(told["login"]))
