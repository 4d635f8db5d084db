// Many controllers leave an object alone, its deletion included, while it carries a mark that pauses them.

/** `cluster.x-k8s.io/paused`, `strimzi.io/pause-reconciliation`, `rabbitmq.com/pauseReconciliation`. */
const PAUSES =
  /(^|[-._/])(paused?|suspend(ed)?)([-._]?reconcil\w*)?$|(skip|disable|stop|no)[-._]?reconcil\w*$|reconcil\w*?[-._]?(paused?|disabled?|suspend(ed)?)$/i;
const SWITCH = /reconcil\w*$/i;

/** Whether an annotation or a label, going by its words, asks a controller to leave the object alone. */
export function isPause(name: string, value: unknown): boolean {
  const text = String(value).slice(0, 16);
  if (PAUSES.test(name)) return !/^(false|no|off|0)$/i.test(text);
  return SWITCH.test(name) && /^(disabled|paused|suspended|false|off)$/i.test(text);
}
