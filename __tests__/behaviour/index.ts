import { catchingUp } from './catching-up';
import { conditions } from './conditions';
import { live } from './live';
import { matching } from './matching';
import { messages } from './messages';
import { missingKeys } from './missing-keys';
import { operator } from './operator';
import { ordering } from './ordering';
import { ownReconcile } from './own-loop';
import { pacing } from './pacing';
import { records } from './records';
import { renaming } from './renaming';
import { reporting } from './reporting';
import { server } from './server';
import { splitting } from './splitting';
import { status } from './status';
import { terminating } from './terminating';
import { useWorld } from './world';

/** The contract: every test here must pass on the fake and on a real server, so the fake cannot drift. */
export function describeBehaviour(makeWorld) {
  const world = useWorld(makeWorld);
  describe('the server', () => server(world));
  describe('a live object', () => live(world));
  describe('a terminating object', () => terminating(world));
  describe('setStatus', () => status(world));
  describe('conditions that keys share', () => conditions(world));
  describe('after, before, afterExternal and giveUpAfterMs', () => ordering(world));
  describe('due times', () => pacing(world));
  describe('a missing key', () => missingKeys(world));
  describe('catchUp', () => catchingUp(world));
  describe('annotations that others write', () => records(world));
  describe('when and unmatched', () => matching(world));
  describe('formerly and retire', () => renaming(world));
  describe('a key that is split', () => splitting(world));
  describe('reports', () => reporting(world));
  describe('what is thrown', () => messages(world));
  describe('an operator', () => operator(world));
  describe("a reconcile of the user's own", () => ownReconcile(world));
}
