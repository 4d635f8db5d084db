// One operator process. Errors are the weather here, so each set-up drops them.
import { send } from './line';
import { runRecommended } from './recommended';
import { runReleased } from './released';

const settings = JSON.parse(process.env.CHAOS_OPERATOR);
// eslint-disable-next-line @typescript-eslint/no-require-imports
const library = require(settings.library);

async function main() {
  const clientNode = settings.strict ? undefined : await import('@kubernetes/client-node');
  send({ type: 'ready' });
  await (settings.strict ? runRecommended(library, settings) : runReleased(library, settings, clientNode));
}

void main();
