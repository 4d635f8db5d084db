/** The text of a kubeconfig with one cluster and its administrator. */
export function kubeconfigFor(cluster: object, token: string): string {
  const name = 'kube-finalizers';
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name, context: { cluster: name, user: 'admin' } }],
    'current-context': name,
  });
}
