// APIs that are served but do not answer: aggregated ones, and CRDs whose conversion webhook is down.
import { publicText } from '../../base/text';
import { apiServiceOf } from '../catalog';
import { conditionOf, nameOf, textAt, valueAt } from '../fields';
import { API_SERVICE, CRD } from '../kinds';
import { kubectl } from '../suggest';
import type { Note } from './notes';
import type { ClusterReader } from './reader';
import { serviceName, serviceProblem } from './services';

/** The namespace controller must ask every API whether it holds anything, so one that is down stops it. */
export async function unavailableApis(reader: ClusterReader): Promise<Note[]> {
  const { catalog, flags } = reader.session;
  const failing = catalog.gaps.filter(({ code }) => code === 'API_DOWN');
  const unavailable = await reader.list(API_SERVICE, {}, (service): [string, string] | undefined => {
    const available = conditionOf(service, 'Available');
    if (textAt(available, 'status') !== 'False') return undefined;
    return [nameOf(service), publicText(`${textAt(available, 'reason')}: ${textAt(available, 'message')}`)];
  });
  const down = new Map([
    ...failing.map(({ apiVersion }): [string, string] => [apiServiceOf(apiVersion), 'its discovery fails']),
    ...(unavailable ?? []),
  ]);
  return [...down].map(([name, why]) => ({
    message: `APIService ${name} is unavailable (${why})`,
    next: {
      advice: `No namespace can finish deleting while APIService ${name} is down. Repair the server behind it. If that was uninstalled, delete the APIService:`,
      commands: [kubectl(flags, 'delete', `apiservice/${name}`)],
    },
  }));
}

/** One note for each conversion webhook that has failed a read of this run. */
export async function conversionNotes(reader: ClusterReader): Promise<Note[]> {
  const { conversionFailures, flags } = reader.session;
  const notes = [...conversionFailures].map(async ([name, { words, readAs }]): Promise<Note[]> => {
    const crd = await reader.get({ ...CRD, name });
    const clientConfig = valueAt(crd, 'spec', 'conversion', 'webhook', 'clientConfig');
    // Without the server's word for it, only a CRD that has such a webhook is suspected.
    if (!words && !clientConfig) return [];
    const problem = await serviceProblem(reader, clientConfig);
    // Plain throttling that ends by chance looks the same, and must not get conversion turned off.
    if (!words && !problem)
      return [
        {
          message: `the conversion webhook of CRD ${name} may be failing: only ${readAs ?? ''} could be read`,
        },
      ];
    const none = '{"spec":{"conversion":{"strategy":"None","webhook":null}}}';
    const note = {
      message:
        `the conversion webhook of CRD ${name} fails${problem ? `: ${problem}` : ''}` +
        (readAs ? `. Its objects were read as stored, in ${readAs}` : ''),
      serverMessage: words,
      next: {
        advice:
          `Controllers cannot use ${name} until ${serviceName(clientConfig) || 'the conversion webhook'} is back. ` +
          'If it is gone for good and you are deleting ALL these objects, turn conversion off, which can drop fields:',
        commands: [kubectl(flags, 'patch', `crd/${name}`, '--type=merge', '-p', none)],
      },
    };
    return [note];
  });
  return (await Promise.all(notes)).flat();
}
