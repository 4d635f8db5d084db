import { execFileSync } from 'node:child_process';
import { mkdirSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { findBinary, INSTALL_HINT } from '../../lib/testing/binaries';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'];
const CACHE = path.resolve(__dirname, '../../.cache');

export const NO_BINARIES = `${PROGRAMS.join(', ')} were not all found, and neither was micromamba.\nPut micromamba (https://mamba.readthedocs.io) on PATH and run the tests again: they then install the servers into .cache.\nOr do it yourself. ${INSTALL_HINT}`;

/** Test files run side by side, and two may want the same environment. A lock that is five minutes old is stale. */
function oneAtATime(name, work) {
  const lock = path.join(CACHE, `${name}.lock`);
  mkdirSync(CACHE, { recursive: true });
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (err) {
      if (err.code !== 'EEXIST') throw err;
      const since = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
      if (Date.now() - since > 300_000) break;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
    }
  }
  try {
    return work();
  } finally {
    rmSync(lock, { recursive: true, force: true });
  }
}

/** The bin folder of a conda-forge environment under .cache, installed if need be. Undefined without micromamba. */
export const condaEnvironment = (name, packages, programs) =>
  oneAtATime(name, () => install(name, packages, programs));

function install(name, packages, programs) {
  const bin = path.join(CACHE, name, 'bin');
  if (programs.every((program) => findBinary(program, bin))) return bin;
  if (!findBinary('micromamba')) return undefined;
  console.error(`Installing ${packages.join(' ')} from conda-forge into .cache/${name}`);
  const args = ['create', '-q', '-y', '-p', path.dirname(bin), '--override-channels', '-c', 'conda-forge'];
  execFileSync('micromamba', [...args, ...packages], { stdio: ['ignore', 2, 2] });
  return bin;
}

export function kubernetesEnvironment(version) {
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
  return condaEnvironment(`kubernetes-${version}`, packages, PROGRAMS);
}

/** The program of this major version of Node, installed if need be. Undefined without micromamba. */
export function nodeOf(major) {
  if (process.version.startsWith(`v${major}.`)) return process.execPath;
  const bin = condaEnvironment(`node-${major}`, [`nodejs=${major}`], ['node']);
  return bin && path.join(bin, 'node');
}

/** Makes the control plane's binaries findable, installing them if need be. False if that cannot be done. */
export function ensureBinaries() {
  if (PROGRAMS.every((program) => findBinary(program))) return true;
  const bin = kubernetesEnvironment('1.34.3');
  if (bin) process.env.KUBEBUILDER_ASSETS = bin;
  return bin !== undefined;
}

/** The flags with which kube-apiserver 1.34 serves MutatingAdmissionPolicy. */
export const MUTATING_POLICIES = [
  '--feature-gates=MutatingAdmissionPolicy=true',
  '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
];
