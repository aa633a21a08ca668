/** The SDK loads this by its path, with `require`, and it is bundled with the workflow for workers that have keys. */
import common = require('@temporalio/common');

/** Moves a failure's message and stack into a payload, where a codec can reach them. */
const failureConverter: common.FailureConverter = new common.DefaultFailureConverter({ encodeCommonAttributes: true });

export = { failureConverter };
