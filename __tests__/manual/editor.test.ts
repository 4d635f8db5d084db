// What an editor shows for the published types.
import path from 'node:path';
import ts from 'typescript';

const FILE = path.resolve(__dirname, 'typed-in-an-editor.ts');
const SOURCE = `
import { createFinalizers, type Finalizers, type Handler, type HandlerContext, type KubeClient, type KubeObject, type Stored, withFinalizer } from 'kube-finalizers';
import { mockFinalizers, runHandler } from 'kube-finalizers/testing';
type Bucket = KubeObject & { spec: { region: string }; status?: { phase: string; left?: { files: number } } };
declare const client: KubeClient, remove: (uid: string, namespace: string | undefined) => void;
declare const typed: Handler<Bucket>, general: Handler<KubeObject>, context: HandlerContext, plain: Bucket;

let finalizers = createFinalizers<Bucket>();
createFinalizers().register('a.io/a', ({ metadata }) => remove(metadata.uid + metadata.name, metadata.namespace));
createFinalizers<Stored<Bucket>>().register('a.io/a', ({ metadata, spec }) => remove(metadata.uid, spec.region));
finalizers.register('a.io/a', (_bucket, { setStatus }) => {
  setStatus({ /* top */ });
  setStatus({ left: { /* nested */ }, phase: null, undeclared: 1 });
});
withFinalizer({ client, key: 'a.io/a', apply() {}, cleanup: ({ metadata }) => remove(metadata.uid, undefined) });

declare const holds: import('kube-finalizers').Holds;
void runHandler(holds, plain);

// As before, a handler may be written for the plain type, and mocks may be written by hand.
finalizers.register('a.io/b', typed);
finalizers.register('a.io/c', { finalize: general });
withFinalizer({ client, key: 'a.io/a', apply() {}, cleanup: typed })(plain);
withFinalizer({ client, key: 'a.io/a', apply: (bucket: Bucket) => void bucket.spec, cleanup: (bucket) => void bucket.spec.region });
finalizers = mockFinalizers<Bucket>();
export const byHand: Finalizers<Bucket> = {
  ...finalizers,
  register: (_key, handler) => void (typeof handler === 'function' && handler(plain, context)),
};
export function generic<T extends KubeObject>(handler: Handler<T>): Finalizers<T> {
  const made = createFinalizers<T>();
  made.register('a.io/a', handler);
  made.register('a.io/b', (object, given) => (given.setStatus({ any: 1 }), handler(object, given)));
  return made;
}
`;

const service = ts.createLanguageService({
  ...ts.sys,
  useCaseSensitiveFileNames: () => true,
  getScriptFileNames: () => [FILE],
  getScriptVersion: () => '1',
  getScriptSnapshot: (file) => ts.ScriptSnapshot.fromString(file === FILE ? SOURCE : ts.sys.readFile(file)),
  getCompilationSettings: () => ({
    strict: true,
    skipLibCheck: true,
    module: ts.ModuleKind.Node16,
    target: ts.ScriptTarget.ES2022,
    types: ['node'],
  }),
  getDefaultLibFileName: ts.getDefaultLibFilePath,
});

test("an inline handler's object has a name and a uid, and what compiled before still does", () => {
  const problems = service.getSemanticDiagnostics(FILE);
  expect(problems.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, '\n'))).toEqual([]);
});

test.each([
  ['top', ['left', 'phase']],
  ['nested', ['files']],
])("setStatus completes the status's %s fields", (place, names) => {
  const { entries } = service.getCompletionsAtPosition(FILE, SOURCE.indexOf(`/* ${place}`) - 1, {});
  expect(entries.map(({ name }) => name)).toEqual(names);
});

test('the published types lead to no package that is not installed with them', () => {
  const files = service
    .getProgram()
    .getSourceFiles()
    .map(({ fileName }) => fileName);
  expect(files.filter((file) => file.includes('zod'))).toEqual([]);
});
