import { GROUP } from '../support/admin';

export const NAMESPACE = 'default';
export const COLLECTION = `/apis/${GROUP}/v1/namespaces/${NAMESPACE}/widgets`;
export const MERGE = { 'content-type': 'application/merge-patch+json' };

export const BACKUP = 'chaos.example.com/backup';
/** The drop. */
export const VOLUME = 'chaos.example.com/volume';
export const DNS = 'chaos.example.com/dns';
/** The cleanups that every release has. */
export const OURS = [BACKUP, VOLUME, DNS];
/** A second backup, which a later release adds. */
export const EXPORT = 'chaos.example.com/export';
/** Each stands for one resource in the cloud, whatever name a release gives its key. */
export const CLEANUPS = [...OURS, EXPORT];
/** The first release's one key for all of OURS. */
export const WHOLE = 'chaos.example.com/cleanup';
/** What one release calls BACKUP. */
export const SNAPSHOT = 'chaos.example.com/snapshot';

export const RIVAL = 'rival.example.com/';
/** The annotation in which the rival lists its keys, in the same write that changes them. */
export const RIVAL_CLAIM = `${RIVAL}keys`;

export const keysOf = (object) => object.metadata.finalizers ?? [];
export const rivalKeysOf = (object) => keysOf(object).filter((key) => key.startsWith(RIVAL));

export const CHILDREN = 'chaos.example.com/children';
export const CREDENTIALS = 'chaos.example.com/credentials';
export const REGISTERED = [...CLEANUPS, WHOLE, SNAPSHOT, CHILDREN, CREDENTIALS];
/** The keys that each one comes after. */
export const AFTER = { [VOLUME]: [BACKUP, EXPORT], [CREDENTIALS]: CLEANUPS };
/** The admission policy adds every key that others come after. An operator drops those that are not wanted. */
export const BORN_WITH = CLEANUPS;
/** What a needed Secret holds. */
export const IN_USE = 'chaos.example.com/in-use';

export const SECRET = { apiVersion: 'v1', kind: 'Secret' };
export const SECRETS = `/api/v1/namespaces/${NAMESPACE}/secrets`;
export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
/** Each child is a ConfigMap that is named by its owner's uid. */
export const CHILD_NAMESPACE = 'children';
export const CHILD_COLLECTION = `/api/v1/namespaces/${CHILD_NAMESPACE}/configmaps`;

/** The annotation that goes with each write to our records by someone else. */
export const MEDDLED = 'meddled';

/** The label that has admission stage one of the server's races on an object. */
export const STAGE = 'chaos.example.com/stage';
export const [SLOW_DELETE, SLOW_REMOVAL] = ['slow-delete', 'slow-removal'];

/** The cleanups that this copy asks for. */
export function wantedBy({ spec }) {
  const unwanted = [spec?.backup === false && BACKUP, !spec?.export && EXPORT];
  return CLEANUPS.filter((key) => !unwanted.includes(key));
}

/** The delay that a waiting backup asks for. */
export const pollMsOf = (object) => object.spec?.pollMs ?? 300;
