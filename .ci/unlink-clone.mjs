// For `npm install --global git+URL`, npm builds the package in a temporary clone, and by mistake links that
// clone into the global folder. It then unpacks the package through the link and deletes the clone, which leaves
// a command that points nowhere. So the link is replaced by a folder before npm unpacks.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';

const {
  npm_config_global,
  npm_config_global_prefix = '',
  npm_package_name,
  _PACOTE_NO_PREPARE_,
} = process.env;
const clone = realpathSync('.');
const modules = process.platform === 'win32' ? 'node_modules' : 'lib/node_modules';
const link = path.join(npm_config_global_prefix, modules, npm_package_name);

// npm prepares the clone twice. The first time, which it marks, it still needs the link.
const unpacksNext = npm_config_global && !_PACOTE_NO_PREPARE_ && path.basename(clone).startsWith('git-clone');
if (unpacksNext && existsSync(link) && realpathSync(link) === clone) {
  unlinkSync(link);
  mkdirSync(link);
}
