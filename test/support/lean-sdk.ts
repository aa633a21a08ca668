/** Spares the tests three costs that come only from running hundreds of Temporal workers in one process and one thread. */
import v8 from 'node:v8';
import { Script } from 'node:vm';
import { NativeConnection } from '@temporalio/worker';

// A closed connection leaves its AsyncLocalStorage on. Before Node 24, each one that is on slows every promise.
const { close } = NativeConnection.prototype;
NativeConnection.prototype.close = function () {
  this.callContextStorage.disable();
  return close.call(this);
};

// With `debugMode`, the hook that serves the stack trace query would see every promise of the tests too.
v8.promiseHooks = { ...v8.promiseHooks, createHook: () => () => {} };

// `debugMode` gives workflows a timeout that never ends, and Node would start a thread to watch each activation.
const NEVER = 2 ** 32 - 1;
const { runInContext } = Script.prototype;
Script.prototype.runInContext = function (context, options) {
  return runInContext.call(this, context, options?.timeout === NEVER ? { ...options, timeout: undefined } : options);
};
