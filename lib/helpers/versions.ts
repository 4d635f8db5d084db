/** Kubernetes' own resourceVersions are numbers that grow within a kind. An aggregated API's may be anything. */
export const NUMBER = /^[1-9]\d*$/;
