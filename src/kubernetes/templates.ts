import type { Field } from '../manifests/field.ts';
import { fieldsOf, type KubeObject } from './objects.ts';
import { TEMPLATE_LOCATIONS, type TemplateLocation } from './tables/templates.ts';

export function templatesOf(object: KubeObject): { template: Field; location: TemplateLocation }[] {
  const fields = fieldsOf(object);
  return (TEMPLATE_LOCATIONS.get(object.type) ?? []).flatMap((location) =>
    fields
      .each(location.path)
      .filter(
        (template) =>
          template.mapping() ?? (location.impliedBy !== undefined && fields.at(location.impliedBy).mapping()),
      )
      .map((template) => ({ template, location })),
  );
}
