import { defineEval } from "wasmeval";

export default defineEval({
  description: "Refunds an order once a person approves, and not before",
  async test(t) {
    const asked = await t.send("Please refund order 1042.");
    asked.parked();
    asked.notCalledTool("refund_order", { status: "completed" });

    const request = t.requireInputRequest({ action: "refund_order", input: { orderId: "1042" } });
    await t.respond({ request, optionId: "approve" });

    t.succeeded();
    t.calledTool("refund_order", { status: "completed", count: 1 });
    t.messageIncludes("1042");
  },
});
