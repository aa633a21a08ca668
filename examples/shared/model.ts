import { type Model, modelFromEnv, PawlError } from 'pawl';

/** The model that the environment names, or else the stand-in. It says which, and exits if the settings are wrong. */
export function modelOr(standIn: Model): Model {
  try {
    const model = modelFromEnv();
    console.log(
      model
        ? `Using the model ${model.name}.`
        : 'No provider is set, so a scripted model stands in. Set OPENAI_API_KEY or ANTHROPIC_API_KEY for a real one.',
    );
    return model ?? standIn;
  } catch (error) {
    if (!(error instanceof PawlError)) throw error;
    console.error(error.message);
    process.exit(1);
  }
}
