export { afterLastClose, withoutReasoning } from '../reasoning.js';
