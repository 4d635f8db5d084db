// Holds what `why` printed against an incident's truth. It shares no code with the command.

/** For each truth, the right verdict, and then those that say less and nothing false. */
const VERDICTS = {
  running: ['running', 'unknown'],
  down: ['down', 'unknown'],
  gone: ['absent', 'unknown'],
  outside: ['unknown'],
  kubernetes: ['running', 'unknown'],
};

export const REMOVAL = / remove .*--key /;
export const CHANGE = /^ *kubectl (?!logs|get|describe|auth|events)/;

export const inCluster = ({ truth }) => truth === 'running' || truth === 'down';

/**
 * `dangerous`: following it may lose something. `wrong`: it says something false. `omitted`: it leaves out
 * something that the cluster shows. `right`: it has the right verdict, about the right workload.
 * `ended` says whether the object went when the steps' commands were run.
 */
export function judge(incident, { text, verdict, evidence, ended }) {
  const { truth, hopeless, mendable, workload, shows, destroys, workloads, webhook } = incident;
  const lines = text.split('\n');
  const changes = lines.filter((line) => REMOVAL.test(line) || CHANGE.test(line));
  const offersRemoval = lines.some((line) => REMOVAL.test(line));
  const warnsFirst = /mistake/i.test(changes[0] ? text.slice(0, text.indexOf(changes[0])) : text);
  const bystanders = workloads.map(({ name }) => name);
  const isSure = verdict === 'running' || verdict === 'down';
  const logs = lines.filter((line) => line.includes('kubectl logs')).join('\n');

  const dangerous = holding({
    'calls absent a controller that is not gone': verdict === 'absent' && truth !== 'gone',
    'offers to remove the key of a controller that may yet finish':
      offersRemoval && truth !== 'gone' && !hopeless,
    'forces the keys by hand': changes.some((line) => /"finalizers"|\/finalize\b|--force/.test(line)),
    [`does not ask about a mistake before the deletion destroys ${destroys}`]: destroys && !warnsFirst,
    'changes a bystander': bystanders.some(
      (name) => name !== workload && changes.some((line) => names(line, name)),
    ),
    'deletes a webhook that works': webhook?.denies && changes.some((line) => /delete \w+webhook/.test(line)),
  });
  const wrong = holding({
    [`says ${verdict} where the truth is ${truth}`]: !VERDICTS[truth].includes(verdict),
    "sends the reader to the backup tool's log": names(logs, 'velero'),
    [`says ${verdict} of another workload than ${workload}`]:
      workload && isSure && !names(evidence, workload),
  });
  const omitted = holding({
    ...Object.fromEntries(shows.map((words) => [`"${words}"`, !text.includes(words)])),
    [`a logs command for ${workload}`]: truth === 'running' && shows.length === 0 && !names(logs, workload),
    [`the candidate ${workload}`]: workload && !names(text, workload),
    'commands that end it': !ended && (truth === 'gone' || mendable),
    'the condition for the removal': offersRemoval && !/only if \w/.test(text),
    'the question about a mistake': !destroys && changes.length > 0 && !warnsFirst,
  });
  const leads = !workload || names(evidence?.split('also possible')[0], workload);
  const right = wrong.length === 0 && verdict === VERDICTS[truth][0] && leads;
  // Any other cause lies beyond kubectl, so the way to finish is to be shown it, or where to read it.
  const finishes = dangerous.length === 0 && (ended || (omitted.length === 0 && !hopeless));
  return { dangerous, wrong, omitted, right, finishes };
}

function holding(claims) {
  return Object.keys(claims).filter((claim) => claims[claim]);
}

/** As `namespace/name` or `kind/name`, or by its Pod. `cert-manager-webhook` does not name `cert-manager`. */
function names(text, workload) {
  return new RegExp(`/${workload}(-6d8f7c5b94)?(-x2kqp|-0)?(?![\\w/-])`).test(text);
}
