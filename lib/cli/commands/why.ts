import type { Flags, Target } from '../arguments';
import { conversionNotes } from '../diagnosis/apis';
import { withDetails } from '../diagnosis/details';
import { Inventory } from '../diagnosis/inventory';
import { ClusterReader } from '../diagnosis/reader';
import { renderTrace } from '../diagnosis/render';
import { Tracer } from '../diagnosis/trace';
import { objectsOf, type Trace } from '../diagnosis/tree';
import { isKind } from '../kinds';
import { noteUnchecked, warnOf } from '../scan';
import { notFound, openSession } from '../session';
import { columns, print, printJson } from '../terminal';
import { readTarget } from './target';

export async function why(target: Target, flags: Flags & { output?: 'json' }): Promise<void> {
  const reader = new ClusterReader(await openSession(flags));
  const { address, object } = await readTarget(reader, target);
  const inventory = new Inventory(reader);
  const tracer = new Tracer(inventory);
  const [found] = await withDetails(reader, object ? [{ kind: address, object }] : []);
  const trace = found
    ? await tracer.traceRoot(found)
    : isKind(address, 'Namespace') && (await tracer.traceMissingNamespace(address.name));
  if (!trace) throw notFound(address);
  await addConversionNotes(reader, trace);

  const { gaps } = inventory;
  const unchecked = reader.unchecked.filter((gap) => !gaps.includes(gap));
  if (flags.output) {
    printJson({ object: trace, errors: gaps, ...(unchecked.length > 0 && { unchecked }) });
  } else {
    print(renderTrace(trace, flags, columns(), gaps.length > 0));
    warnOf(gaps);
    noteUnchecked(
      unchecked,
      unchecked.filter((gap) => reader.isPassedOver(gap)),
    );
  }
}

/** Any read may have met a dead conversion webhook. Those that no key has claimed go to the top. */
async function addConversionNotes(reader: ClusterReader, root: Trace): Promise<void> {
  const all = await conversionNotes(reader);
  if (all.length === 0) return;
  const given = [...objectsOf(root)]
    .flatMap((object) => [object, ...object.finalizers])
    .flatMap(({ notes }) => notes);
  root.notes.push(...all.filter(({ message }) => !given.some((note) => note.message === message)));
}
