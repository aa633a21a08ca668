export { isWorkflowUnserved } from './pollers.js';
