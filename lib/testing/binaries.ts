import path from 'node:path';
import { programIn } from '../base/programs';

export const INSTALL_HINT =
  'Install them with `micromamba create -p DIR -c conda-forge kubernetes-server kubernetes-client etcd`, ' +
  'and set KUBEBUILDER_ASSETS to DIR/bin.';

/** The program's path: in `binDir` if that is given, otherwise in KUBEBUILDER_ASSETS or on PATH. */
export function findBinary(name: string, binDir?: string): string | undefined {
  const { KUBEBUILDER_ASSETS = '', PATH = '' } = process.env;
  const folders = binDir === undefined ? [KUBEBUILDER_ASSETS, ...PATH.split(path.delimiter)] : [binDir];
  return programIn(folders, name);
}
