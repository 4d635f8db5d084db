import { GROUP } from '../support/admin';

export const NAMESPACE = 'default';
export const COLLECTION = `/apis/${GROUP}/v1/namespaces/${NAMESPACE}/widgets`;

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
