// Lets the Python tests call playwright-core: one method call on each line of input, one answer on each of output.
const readline = require("node:readline");
const { chromium } = require("playwright-core");

const objects = [];
const isData = (value) => value === null || typeof value !== "object" || [Object, Array].includes(value.constructor);
const answer = (value) => (isData(value) ? { value: value ?? null } : { object: objects.push(value) - 1 });

async function main() {
  const browser = await chromium.launch({ executablePath: process.argv[2] });
  objects.push(browser);
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { object, method, args } = JSON.parse(line);
    const call = async () => objects[object][method](...args);
    console.log(JSON.stringify(await call().then(answer, (error) => ({ error: error.message }))));
  }
  await browser.close();
}

main();
