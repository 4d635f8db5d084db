// Who may remove a key. That takes `patch` or `update` on the object, whatever the program is called.
import { groupOf, type KubeObject } from '../../../base/object';
import type { Kind } from '../../catalog';
import { groupBy, listAt, nameOf, textAt } from '../../fields';
import { isCustomGroup, pluralName } from '../../kinds';
import type { ClusterReader } from '../reader';
import { projectOf } from './names';

const apiVersion = 'rbac.authorization.k8s.io/v1';
export const WRITES = ['patch', 'update'];
const ACCOUNT = /^User system:serviceaccount:([^:]+):(.+)$/;
const EVERYONE = /^system:(serviceaccounts?\b|(un)?authenticated$|anonymous$)/;

/** How closely a right is aimed at one kind. */
export const Aim = { none: 0, everything: 1, group: 2, kind: 3 } as const;

export interface Grant {
  aim: number;
  /** Whether a rule names the kind's `status` or `finalizers`, as a controller's role usually does. */
  subresources: boolean;
  /** Whether the role is mostly about the project that defines the kind. */
  atHome: boolean;
  /** The projects whose kinds the role may write, such as `tekton.dev`. */
  projects: string[];
}

export const NO_GRANT: Grant = { aim: Aim.none, subresources: false, atHome: false, projects: [] };

/** A write to objects of one kind. `verbs` are those of which the writer needs one. */
export interface Access {
  kind: Kind;
  verbs: readonly string[];
}

export interface Rights {
  of(namespace: string, account: string): Grant;
  /** The ServiceAccounts that are given the right by name, apart from those of Kubernetes' own controllers. */
  accounts: { namespace: string; name: string; grant: Grant }[];
  /** The Users and Groups that have it, beyond the defaults. They can work from outside the cluster. */
  outsiders: { name: string; grant: Grant }[];
}

/** One subject of a binding. */
interface Bound {
  /** Such as `Group admins`. A ServiceAccount is the User that it logs in as. */
  subject: string;
  namespace: string;
  role: string;
  builtIn: boolean;
}

/** `only` has the names of the objects that it covers, if it does not cover all. */
type Permit = Grant & { only: unknown[] };

/** The rights on objects of one kind in one namespace. Undefined if RBAC cannot be read, or is not in use. */
export async function rightsOn(
  reader: ClusterReader,
  access: Access,
  namespace: string | undefined,
  names: ReadonlySet<unknown>,
): Promise<Rights | undefined> {
  const [everywhere, local] = await Promise.all([
    permitsBy(reader, access, 'ClusterRoleBinding'),
    namespace ? permitsBy(reader, access, 'RoleBinding', reader.scopeFor(namespace)) : new Map<string, []>(),
  ]);
  if (!everywhere || !local) return undefined;
  const permits = [...(everywhere.get('') ?? []), ...(local.get(namespace ?? '') ?? [])].filter(
    ({ only }) => only.length === 0 || only.some((name) => names.has(name)),
  );
  const held = groupBy(permits, ({ subject }) => subject);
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
    const grant = merge(all.filter(({ builtIn }) => !builtIn));
    const [, home, account] = ACCOUNT.exec(name) ?? [];
    if (!grant.aim || name.startsWith('Group system:serviceaccounts')) continue;
    if (home && account) rights.accounts.push({ namespace: home, name: account, grant });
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
): Promise<Map<string, (Permit & Bound)[]> | undefined> {
  const question = ['permits', pluralName(access.kind), ...access.verbs, bindingKind, namespace].join(' ');
  return reader.once(question, async () => {
    const [bindings, clusterRoles, roles] = await Promise.all([
      reader.list({ apiVersion, kind: bindingKind }, { namespace }, toBound),
      reader.list({ apiVersion, kind: 'ClusterRole' }, {}, toRole),
      bindingKind === 'RoleBinding' ? reader.list({ apiVersion, kind: 'Role' }, { namespace }, toRole) : [],
    ]);
    if (!bindings || !clusterRoles || !roles) return undefined;
    const byRole = new Map([...clusterRoles, ...roles].map((role) => [role.id, permitsOf(role, access)]));
    const permits = bindings
      .flat()
      .flatMap((bound) => (byRole.get(bound.role) ?? []).map((permit) => ({ ...permit, ...bound })));
    return groupBy(permits, (permit) => permit.namespace);
  });
}

function permitsOf({ rules, builtIn }: ReturnType<typeof toRole>, { kind, verbs }: Access): Permit[] {
  const [group, { plural }] = [groupOf(kind.apiVersion), kind];
  const has = (rule: unknown, list: string, ...wanted: string[]): boolean =>
    listAt(rule, list).some((one) => wanted.includes(String(one)));
  const written = rules.flatMap((rule) =>
    has(rule, 'verbs', '*', ...WRITES) ? listAt(rule, 'apiGroups') : [],
  );
  const projects = [...new Set(written.map(String))].filter(isCustomGroup).map(projectOf);
  const home = projects.filter((project) => project === projectOf(group));
  const atHome = !builtIn && home.length > 0 && home.length * 2 >= projects.length;
  const inGroup = rules.filter((rule) => has(rule, 'apiGroups', '*', group));
  const permits = inGroup.flatMap((rule) => {
    let aim: number = Aim.none;
    if (has(rule, 'resources', '*'))
      aim = isCustomGroup(group) && has(rule, 'apiGroups', group) ? Aim.group : Aim.everything;
    // `admin` and `edit` name hundreds of kinds.
    if (has(rule, 'resources', plural, `${plural}/finalize`)) aim = builtIn ? Aim.everything : Aim.kind;
    const parts = ['status', 'finalizers'].flatMap((part) => [`${plural}/${part}`, `*/${part}`]);
    const subresources = !builtIn && has(rule, 'resources', ...parts);
    const permit = {
      aim,
      subresources,
      atHome: atHome && aim > Aim.none,
      projects,
      only: listAt(rule, 'resourceNames'),
    };
    return has(rule, 'verbs', '*', ...verbs) && (aim || subresources) ? permit : [];
  });
  // A role for only the project's other kinds shows that its holder has not just lost a right.
  const isSiblings = atHome && !inGroup.some((rule) => has(rule, 'resources', '*', plural));
  return isSiblings ? [{ ...NO_GRANT, atHome, only: [] }] : permits;
}

function merge(grants: readonly Grant[]): Grant {
  const aim = grants.reduce<number>((best, one) => Math.max(best, one.aim), Aim.none);
  return {
    aim,
    subresources: grants.some(({ subresources }) => subresources),
    atHome: grants.some((one) => one.atHome && (one.aim || !aim)),
    projects: grants.flatMap(({ projects }) => projects),
  };
}

function toRole(role: KubeObject): { id: string; builtIn: boolean; rules: unknown[] } {
  const id = `${role.metadata?.namespace ?? ''}/${nameOf(role)}`;
  return { id, builtIn: isDefault(role), rules: listAt(role, 'rules') };
}

function toBound(binding: KubeObject): Bound[] {
  const { namespace = '' } = binding.metadata ?? {};
  const isLocal = textAt(binding, 'roleRef', 'kind') === 'Role';
  const role = `${isLocal ? namespace : ''}/${textAt(binding, 'roleRef', 'name')}`;
  return listAt(binding, 'subjects').map((one) => {
    const [kind, name, home] = [
      textAt(one, 'kind'),
      textAt(one, 'name'),
      textAt(one, 'namespace') || namespace,
    ];
    const isAccount = kind === 'ServiceAccount';
    // People add subjects to the default bindings too. kubeadm's group stands in for system:masters.
    const reserved = isAccount
      ? home === 'kube-system' && nameOf(binding).startsWith('system:')
      : name.startsWith('system:') && !EVERYONE.test(name);
    const builtIn = (isDefault(binding) && reserved) || name === 'kubeadm:cluster-admins';
    const subject = isAccount ? `User system:serviceaccount:${home}:${name}` : `${kind} ${name}`;
    return { subject, namespace, role, builtIn };
  });
}

function isDefault({ metadata }: KubeObject): boolean {
  return metadata?.labels?.['kubernetes.io/bootstrapping'] === 'rbac-defaults';
}
