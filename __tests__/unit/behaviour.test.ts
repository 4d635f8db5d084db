import { describeBehaviour } from '../behaviour';
import { fakeWorld } from '../behaviour/fake-world';

describe('on the fake cluster', () => describeBehaviour(fakeWorld));
