"""The OpenAI Agents SDK: the gate as a guardrail on each function tool."""

from copy import copy
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
)

from remand.integrations.agents_runs import Context, Runs, trace_ids
from remand.integrations.calls import call_event
from remand.integrations.gate import Gate
from remand.schemas.readers.messages import Call


def guard_calls(agent: Agent[Any], gate: Gate, runs: Runs) -> None:
    """Give the agent guarded copies of its function tools, and of its MCP servers' tools."""

    def guarded(tool: Any) -> Any:
        if not isinstance(tool, FunctionTool):
            return tool

        async def review(data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
            context = data.context
            conversation = runs.before_call(context, [*data.agent.tools, tool])
            call = Call(context.tool_call_id, tool.name, context.tool_arguments)
            event = call_event(conversation, call, agent=data.agent.name, **trace_ids())
            decision = await gate.acheck(event)
            if decision.allowed:
                return ToolGuardrailFunctionOutput.allow(decision)
            return ToolGuardrailFunctionOutput.reject_content(decision.feedback, decision)

        own = copy(tool)
        guardrail: ToolInputGuardrail[Any] = ToolInputGuardrail(review, name="remand")
        own.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), guardrail]
        return own

    list_mcp_tools = agent.get_mcp_tools

    async def get_mcp_tools(run_context: Context) -> list[Any]:
        return list(map(guarded, await list_mcp_tools(run_context)))

    agent.tools = list(map(guarded, agent.tools))
    # A server's tools are made anew for each run, and the server itself may serve other agents.
    vars(agent)["get_mcp_tools"] = get_mcp_tools
