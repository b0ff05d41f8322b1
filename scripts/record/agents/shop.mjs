// The shop's tools, which log each run for expected.json, and the /chat route of every JavaScript agent.
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { z } from "zod";

export const MODEL = "gpt-4o-mini";
export const INSTRUCTIONS = "You help a shop's customers.";

function logged(name, description, shape, body) {
  async function run(input) {
    const call = { name, started: performance.now(), arguments: input, result: null, error: null };
    await setTimeout(30);
    try {
      return (call.result = body(input));
    } catch (error) {
      call.error = error.message;
      throw error;
    } finally {
      appendFileSync(process.env.TOOL_LOG, JSON.stringify(call) + "\n");
    }
  }
  return { name, description, schema: z.object(shape), run };
}

const order_id = z.string();

export const TOOLS = [
  logged("check_order_status", "Look up an order.", { order_id }, (input) => ({
    order_id: input.order_id,
    status: "shipped",
    carrier: "FedEx",
    insured: true,
    delivered_at: null,
    total: 149.99,
  })),
  logged(
    "update_shipping_address",
    "Send an order elsewhere.",
    {
      order_id,
      address: z.object({ street: z.string(), city: z.string(), floor: z.number(), notes: z.array(z.string()) }),
      notify: z.boolean(),
    },
    ({ order_id, address }) => `${order_id} now ships to ${address.street}, ${address.city}`,
  ),
  logged(
    "search_products",
    "Search the catalog.",
    {
      query: z.string(),
      tags: z.array(z.string()),
      max_price: z.number(),
      limit: z.number(),
      in_stock_only: z.boolean(),
    },
    () => [
      { sku: "TEA-1", title: "抹茶 starter set", price: 34.9, in_stock: true },
      { sku: "TEA-2", title: "Thé matcha 🍵", price: 48, in_stock: false },
    ],
  ),
  logged("initiate_refund", "Refund an order.", { order_id, reason: z.string() }, ({ order_id }) => {
    throw new Error(`payment gateway unavailable for ${order_id}`);
  }),
  logged(
    "get_return_policy",
    "Quote the return policy.",
    {},
    () => 'Returns are free for 30 days.\nItems marked "final sale" stay with you.',
  ),
];

export function serve(answer) {
  createServer(async (request, response) => {
    const reply = await answer((await json(request)).message);
    response.setHeader("Content-Type", "application/json").end(JSON.stringify({ reply }));
  }).listen(process.env.PORT, "127.0.0.1");
}
