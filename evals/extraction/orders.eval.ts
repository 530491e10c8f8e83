import { defineEval } from "wasmeval";
import { jsonSchema } from "wasmeval/expect";
import { loadYaml } from "wasmeval/loaders";

const schema = {
  type: "object",
  properties: {
    orderId: { type: "string" },
    quantity: { type: "integer", minimum: 1 },
    item: { type: "string" },
    total: { type: "number" },
  },
  required: ["orderId", "quantity", "item", "total"],
  additionalProperties: false,
};

const cases = await loadYaml<{ note: string; order: object }[]>("orders.yaml");

export default cases.map(({ note, order }) =>
  defineEval({
    description: "Turns a note into an order",
    async test(t) {
      const turn = await t.send(`Extract the order.\n\n${note}`, { schema });

      await t.require(turn.data, jsonSchema(schema));
      turn.outputEquals(order);
    },
  }),
);
