// Sends one event for each line of standard input. Needs `npm install amqplib`.
import { createInterface } from "node:readline";
import amqp from "amqplib";

const connection = await amqp.connect(process.env.PATSIFT_BROKER_URL);
const channel = await connection.createConfirmChannel();
channel.on("return", () => {
  throw new Error("no queue took the event: run `patsift status` once, then send again");
});

for await (const line of createInterface({ input: process.stdin })) {
  if (!line.trim()) continue;
  channel.publish("patsift", "filings", Buffer.from(line, "utf8"), {
    contentType: "application/json",
    persistent: true,
    mandatory: true,
    timestamp: Math.floor(Date.now() / 1000),
  });
  await channel.waitForConfirms(); // Only now is the event safe.
}
await connection.close();
