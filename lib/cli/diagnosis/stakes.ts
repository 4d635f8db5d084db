// The data that a deletion will destroy, where the cluster shows it.
import { describeRef, type KubeObject, type ObjectRef, refTo } from '../../base/object';
import { publicText, some } from '../../base/text';
import { textAt } from '../fields';
import { CLAIM, isKind, VOLUME } from '../kinds';
import { kubectl, wordsFor } from '../suggest';
import type { Note } from './notes';
import type { ClusterReader } from './reader';

const RETAIN = '{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}';

interface Volume {
  ref: ObjectRef;
  claim: string;
  size: string;
  policy: string;
}

/** For a claim that is about to go. */
export async function volumeNotes(reader: ClusterReader, object: ObjectRef): Promise<Note[]> {
  if (!isKind(object, CLAIM.kind)) return [];
  const byClaim = await reader.index(VOLUME, {}, toVolume, 'claim');
  if (!byClaim) {
    const advice = `To keep the data of a claim, first have an administrator set its volume's reclaim policy to Retain.`;
    const message = "its volume's data is destroyed with the claim, unless the reclaim policy is Retain";
    return [{ message, next: { advice, commands: [], first: true } }];
  }
  const volumes = (byClaim.get(object.uid) ?? []).filter(({ policy }) => policy !== 'Retain');
  return volumes.map(({ ref, size, policy }) => ({
    message: `the data on volume ${ref.name}${size && ` (${size})`} will be destroyed with the claim: its reclaim policy is ${policy}`,
    next: {
      advice:
        "To keep a claim's data, set its volume's reclaim policy to Retain before you do anything else:",
      commands: [kubectl(reader.session.flags, 'patch', ...wordsFor(ref), '-p', RETAIN)],
      first: true,
    },
  }));
}

/** For the live claims that an object owns. The garbage collector deletes them once it has gone. */
export async function ownedClaimNotes(reader: ClusterReader, claims: readonly KubeObject[]): Promise<Note[]> {
  if (claims.length === 0) return [];
  const refs = claims.map((claim) => refTo(CLAIM, claim));
  const volumes = await Promise.all(refs.map((ref) => volumeNotes(reader, ref)));
  return [
    { message: `it owns ${some(refs.map(describeRef), 3)}, which will be deleted with it` },
    ...volumes.flat(),
  ];
}

function toVolume(volume: KubeObject): Volume {
  return {
    ref: refTo(VOLUME, volume),
    claim: textAt(volume, 'spec', 'claimRef', 'uid'),
    size: publicText(textAt(volume, 'spec', 'capacity', 'storage')),
    policy: textAt(volume, 'spec', 'persistentVolumeReclaimPolicy'),
  };
}
