import type { Flags, Target } from '../arguments';
import { Inquiry } from '../diagnosis/inquiry';
import { renderTrace } from '../diagnosis/render';
import { Tracer } from '../diagnosis/trace';
import { isKind } from '../kinds';
import { warnOf } from '../scan';
import { addressOf, notFound, openSession } from '../session';
import { print, printJson } from '../terminal';

export async function why(target: Target, flags: Flags): Promise<void> {
  const session = await openSession(flags);
  const address = addressOf(session, target);
  const isNamespace = isKind(address, 'Namespace');
  const object = await session.api.get(address, { metadataOnly: !isNamespace });
  const inquiry = new Inquiry(session);
  const tracer = new Tracer(inquiry);
  const trace = object
    ? await tracer.trace({ kind: address, object })
    : isNamespace && (await tracer.traceMissingNamespace(address.name));
  if (!trace) throw notFound(address);

  if (flags.output) {
    printJson({ object: trace, errors: inquiry.gaps });
  } else {
    print(renderTrace(trace));
    warnOf(inquiry.gaps);
  }
}
