export { parseToolCall as parseCall } from '../arguments.js';
