// Runs the playground until Ctrl-C. `./start` first builds the package that this needs.

import { buildPage, servePage, startServer } from "./host.js";

await buildPage();
const server = await startServer();
const page = await servePage(Number(process.env.PORT ?? 4173), () => server.world);
console.log(`\nOpen ${page.url} in a browser, and again in a second tab. Ctrl-C stops it.`);
await server.exited;
console.error("The playground's server has stopped.");
process.exit(1);
