import { describeBehaviour } from '../behaviour';
import { realWorld } from '../behaviour/real-world';
import { describeReal } from '../support/real';

describeReal('on a real server', () => describeBehaviour(realWorld));
