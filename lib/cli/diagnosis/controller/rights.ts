// Who may remove a key. That takes `patch` or `update` on the object, whatever the program is called.
import { groupOf, type KubeObject } from '../../../base/object';
import type { Kind } from '../../catalog';
import { groupBy, listAt, nameOf, textAt } from '../../fields';
import { isCustomGroup, pluralName } from '../../kinds';
import type { ClusterReader } from '../reader';
import { projectOf } from './names';

const apiVersion = 'rbac.authorization.k8s.io/v1';
const WRITES = ['patch', 'update'];
const ACCOUNT = /^system:serviceaccount:([^:]+):(.+)$/;
const EVERYONE = /^system:(serviceaccounts|(un)?authenticated$|anonymous$)/;

/** How closely a right is aimed at one kind. */
export const Aim = { none: 0, everything: 1, group: 2, kind: 3 } as const;

export interface Grant {
  aim: number;
  /** Whether a rule names these subresources, as a controller's role usually does. */
  finalizers: boolean;
  status: boolean;
  /** Whether the role is mostly about the project that defines the kind. */
  atHome: boolean;
  /** The projects whose kinds the role may write, such as `tekton.dev`. */
  projects: string[];
}

export const NO_GRANT: Grant = {
  aim: Aim.none,
  finalizers: false,
  status: false,
  atHome: false,
  projects: [],
};

/** A write to objects of one kind. `verbs` are those of which the writer needs one. */
export interface Access {
  kind: Kind;
  verbs: readonly string[];
}

/** The CSI sidecars only ever patch. */
export function accessTo(kind: Kind, byDriver: boolean): Access {
  return { kind, verbs: byDriver ? ['patch'] : WRITES };
}

export interface Rights {
  of(namespace: string, account: string): Grant;
  /** The ServiceAccounts that are given the right by name, apart from those of Kubernetes' own controllers. */
  accounts: { namespace: string; name: string; managed: boolean }[];
  /** The Users and Groups that have it, beyond the defaults. They can work from outside the cluster. */
  outsiders: { name: string; grant: Grant }[];
}

interface Role {
  name: string;
  namespace: string;
  builtIn: boolean;
  /** Only those that allow a write. */
  rules: unknown[];
}

interface Binding {
  namespace: string;
  role: string;
  subjects: Subject[];
  /** Whether it is named or labelled as those of a managed control plane are. */
  managed: boolean;
}

interface Subject {
  kind: string;
  /** A ServiceAccount has the name that it logs in with. */
  name: string;
  builtIn: boolean;
}

interface Permit extends Grant {
  binding: Binding;
  /** Set if it covers only objects of these names. */
  only?: unknown[];
}

/** The rights on objects of one kind in one namespace. Undefined if RBAC cannot be read, or is not in use. */
export async function rightsOn(
  reader: ClusterReader,
  access: Access,
  namespace: string | undefined,
  names: ReadonlySet<unknown>,
): Promise<Rights | undefined> {
  const [everywhere, local] = await Promise.all([
    permitsBy(reader, access, 'ClusterRoleBinding'),
    namespace
      ? permitsBy(reader, access, 'RoleBinding', reader.scopeFor(namespace))
      : new Map<string, Permit[]>(),
  ]);
  if (!everywhere || !local) return undefined;
  const permits = [...(everywhere.get('') ?? []), ...(local.get(namespace ?? '') ?? [])].filter(
    ({ only }) => only?.some((name) => names.has(name)) ?? true,
  );
  const held = groupBy(
    permits.flatMap((permit) => permit.binding.subjects.map((subject) => ({ ...permit, subject }))),
    ({ subject }) => `${subject.kind} ${subject.name}`,
  );
  // A server that uses RBAC keeps this default in place.
  if (!held.has('Group system:masters')) return undefined;

  const rights: Rights = {
    accounts: [],
    outsiders: [],
    of(home, account) {
      const own = merge(held.get(`User system:serviceaccount:${home}:${account}`) ?? []);
      const groups = ['system:serviceaccounts', `system:serviceaccounts:${home}`, 'system:authenticated'];
      const shared = merge(groups.flatMap((group) => held.get(`Group ${group}`) ?? []));
      // A right that a whole group has singles out none of its members.
      return own.aim || !shared.aim ? own : { ...own, aim: Aim.everything };
    },
  };
  for (const [name, all] of held) {
    const added = all.filter(({ subject }) => !subject.builtIn);
    const grant = merge(added);
    if (!grant.aim) continue;
    const [, home, account] = ACCOUNT.exec(all[0].subject.name) ?? [];
    const managed = added.some(({ binding }) => binding.managed);
    if (home && account) rights.accounts.push({ namespace: home, name: account, managed });
    else rights.outsiders.push({ name, grant });
  }
  return rights;
}

/** What the bindings allow on this kind, by their namespace. */
function permitsBy(
  reader: ClusterReader,
  access: Access,
  bindingKind: string,
  namespace?: string,
): Promise<Map<string, Permit[]> | undefined> {
  const question = ['permits', pluralName(access.kind), ...access.verbs, bindingKind, namespace].join(' ');
  return reader.once(question, async () => {
    const [bindings, clusterRoles, roles] = await Promise.all([
      reader.list({ apiVersion, kind: bindingKind }, { namespace }, toBinding),
      reader.list({ apiVersion, kind: 'ClusterRole' }, {}, toRole),
      bindingKind === 'RoleBinding' ? reader.list({ apiVersion, kind: 'Role' }, { namespace }, toRole) : [],
    ]);
    if (!bindings || !clusterRoles || !roles) return undefined;
    const byRole = new Map(
      [...clusterRoles, ...roles].map((role) => [`${role.namespace}/${role.name}`, grantsOf(role, access)]),
    );
    const permits = bindings.flatMap((binding) =>
      (byRole.get(binding.role) ?? []).map((grant) => ({ ...grant, binding })),
    );
    return groupBy(permits, ({ binding }) => binding.namespace);
  });
}

function grantsOf(
  { rules, builtIn }: Role,
  { kind: { apiVersion: version, plural }, verbs }: Access,
): Omit<Permit, 'binding'>[] {
  const group = groupOf(version);
  const custom = [...new Set(rules.flatMap((rule) => listAt(rule, 'apiGroups').map(String)))].filter(
    isCustomGroup,
  );
  const home = custom.filter((other) => projectOf(other) === projectOf(group));
  const atHome = home.length > 0 && home.length * 2 >= custom.length;
  const projects = custom.map(projectOf);
  const grants = rules.flatMap((rule) => {
    const [groups, resources, only] = ['apiGroups', 'resources', 'resourceNames'].map((name) =>
      listAt(rule, name),
    ) as [unknown[], unknown[], unknown[]];
    if (!allows(rule, verbs) || (!groups.includes(group) && !groups.includes('*'))) return [];
    let aim: number = Aim.none;
    if (resources.includes('*'))
      aim = isCustomGroup(group) && groups.includes(group) ? Aim.group : Aim.everything;
    // `admin` and `edit` name hundreds of kinds.
    if (resources.includes(plural) || resources.includes(`${plural}/finalize`))
      aim = builtIn ? Aim.everything : Aim.kind;
    const names = (part: string): boolean =>
      !builtIn && [`${plural}/${part}`, `*/${part}`].some((name) => resources.includes(name));
    const grant = { aim, finalizers: names('finalizers'), status: names('status'), atHome, projects };
    return aim || grant.finalizers || grant.status ? { ...grant, ...(only.length > 0 && { only }) } : [];
  });
  // A role for only the project's other kinds shows that its holder has not just lost its rights.
  return grants.length === 0 && home.length > 0 && !builtIn ? [{ ...NO_GRANT, projects }] : grants;
}

function merge(grants: readonly Grant[]): Grant {
  return {
    aim: grants.reduce<number>((best, { aim }) => Math.max(best, aim), Aim.none),
    finalizers: grants.some(({ finalizers }) => finalizers),
    status: grants.some(({ status }) => status),
    atHome: grants.some(({ atHome }) => atHome),
    projects: grants.flatMap(({ projects }) => projects),
  };
}

function allows(rule: unknown, verbs: readonly string[]): boolean {
  return listAt(rule, 'verbs').some((verb) => verb === '*' || verbs.includes(String(verb)));
}

function toRole(role: KubeObject): Role {
  const rules = listAt(role, 'rules').filter((rule) => allows(rule, WRITES));
  return { name: nameOf(role), namespace: role.metadata?.namespace ?? '', builtIn: isDefault(role), rules };
}

function toBinding(binding: KubeObject): Binding {
  const { namespace = '', labels = {} } = binding.metadata ?? {};
  const subjects = listAt(binding, 'subjects').map((subject): Subject => {
    const [kind, name] = [textAt(subject, 'kind'), textAt(subject, 'name')];
    if (kind === 'ServiceAccount') {
      const home = textAt(subject, 'namespace') || namespace;
      const builtIn = isDefault(binding) && home === 'kube-system' && nameOf(binding).startsWith('system:');
      return { kind: 'User', name: `system:serviceaccount:${home}:${name}`, builtIn };
    }
    // People add subjects to the default bindings too. kubeadm's group stands in for system:masters.
    const reserved = name.startsWith('system:') && !EVERYONE.test(name) && !ACCOUNT.test(name);
    return { kind, name, builtIn: (isDefault(binding) && reserved) || name === 'kubeadm:cluster-admins' };
  });
  const isLocal = textAt(binding, 'roleRef', 'kind') === 'Role';
  return {
    namespace,
    role: `${isLocal ? namespace : ''}/${textAt(binding, 'roleRef', 'name')}`,
    subjects,
    managed: nameOf(binding).includes(':') || 'addonmanager.kubernetes.io/mode' in labels,
  };
}

function isDefault({ metadata }: KubeObject): boolean {
  return metadata?.labels?.['kubernetes.io/bootstrapping'] === 'rbac-defaults';
}
