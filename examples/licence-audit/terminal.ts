export { follow } from '../shared/terminal.js';
