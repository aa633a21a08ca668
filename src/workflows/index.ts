export { pawlAgent } from './run.js';
