export * from '../../json/fields.js';
