import { GROUP } from '../support/admin';

export const NAMESPACE = 'default';
export const COLLECTION = `/apis/${GROUP}/v1/namespaces/${NAMESPACE}/widgets`;
export const MERGE = { 'content-type': 'application/merge-patch+json' };

export const BACKUP = 'chaos.example.com/backup';
/** Comes after BACKUP. */
export const VOLUME = 'chaos.example.com/volume';
export const DNS = 'chaos.example.com/dns';
/** The operators' keys. Each stands for one resource in the cloud. */
export const OURS = [BACKUP, VOLUME, DNS];

export const RIVAL = 'rival.example.com/';
/** The annotation in which the rival lists its keys, in the same write that changes them. */
export const RIVAL_CLAIM = `${RIVAL}keys`;

export const keysOf = (object) => object.metadata.finalizers ?? [];
export const rivalKeysOf = (object) => keysOf(object).filter((key) => key.startsWith(RIVAL));

// The rest is for the recommended set-up.
export const CHILDREN = 'chaos.example.com/children';
/** Comes after all of OURS. */
export const CREDENTIALS = 'chaos.example.com/credentials';
export const REGISTERED = [...OURS, CHILDREN, CREDENTIALS];
/** The keys that each one comes after. */
export const AFTER = { [VOLUME]: [BACKUP], [CREDENTIALS]: OURS };
/** The keys that every object needs, which the admission policy adds. */
export const BORN_WITH = [VOLUME, DNS];
/** What a needed Secret holds. */
export const IN_USE = 'chaos.example.com/in-use';

export const SECRETS = `/api/v1/namespaces/${NAMESPACE}/secrets`;
/** Each child is a ConfigMap that is named by its owner's uid. */
export const CHILD_NAMESPACE = 'children';
export const CHILD_COLLECTION = `/api/v1/namespaces/${CHILD_NAMESPACE}/configmaps`;

/** The annotation that goes with each write to our records by someone else. */
export const MEDDLED = 'meddled';

/** The label that has admission stage one of the server's races on an object. */
export const STAGE = 'chaos.example.com/stage';
export const [SLOW_DELETE, SLOW_REMOVAL] = ['slow-delete', 'slow-removal'];

/** Those of OURS that this copy asks for. */
export const owedBy = (object) => OURS.filter((key) => key !== BACKUP || object.spec?.backup !== false);
/** The delay that a waiting backup asks for. */
export const pollMsOf = (object) => object.spec?.pollMs ?? 300;
